#include "node/server/reply_sender.h"

#include <algorithm>

#include "common/base/check.h"

namespace ringcache {

using link::Header;

size_t ReplySender::InsertBefore(size_t start, std::string_view frames) {
  Buffer& out = stream_.output();
  Buffer reply = out.SplitOff(out.size() - start);
  out.Append(frames);
  reply.MoveFront(reply.size(), out);
  return start + frames.size();
}

void ReplySender::OnWindow(uint32_t bytes) {
  window_ = std::clamp(bytes, link::Window::kNarrow, link::Window::kWide);
  largest_whole_ = std::min<size_t>(window_, link::kChunkSize);
}

void ReplySender::FinishLarge(size_t start, uint32_t client, uint32_t ticket) {
  Buffer& out = stream_.output();
  const auto [place, added] = large_.try_emplace(client, budget_, client);
  CHECK(added);  // a client with a large reply runs nothing
  LargeReply& large = place->second;
  large.ticket = ticket;
  large.unsent = out.SplitOff(out.size() - start);
  large.unsent.Consume(sizeof(Header));
  large.account.Set(large.unsent.size());
  clients_[client].has_large = true;
  const link::LargeReply fields{static_cast<uint32_t>(large.unsent.size())};
  link::BeginFrame(out, {.client = client, .ticket = ticket}, fields, largest_whole_);
  large.unsent.MoveFront(largest_whole_, out);
  Recount();
}

void ReplySender::OnPull(uint32_t client, size_t bytes) {
  const auto found = large_.find(client);
  if (found == large_.end()) return;
  Buffer& unsent = found->second.unsent;
  Buffer& out = stream_.output();
  for (bytes = std::min(bytes, unsent.size()); bytes != 0;) {
    const size_t size = std::min(bytes, link::kChunkSize);
    char* const header = out.Reserve(sizeof(Header) + size);
    link::WriteHeader(header, {.client = client, .ticket = found->second.ticket, .kind = link::Kind::kReplyPart}, size);
    out.Commit(header + sizeof(Header));
    unsent.MoveFront(size, out);
    bytes -= size;
  }
  Recount();
  if (!unsent.empty()) return;
  large_.erase(found);
  clients_[client].has_large = false;
}

void ReplySender::SendAllLargeReplies() {
  while (!large_.empty()) OnPull(large_.begin()->first, SIZE_MAX);
}

}  // namespace ringcache
