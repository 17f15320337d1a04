#include "tests/simulation/world/simulated_socket.h"

#include <algorithm>
#include <utility>

namespace ringcache::simulation {

SimulatedSocket::SimulatedSocket(TaskQueue& ready, Endpoint* endpoint) : ready_(ready) {
  if (endpoint != nullptr) Attach(*endpoint);
}

SimulatedSocket::~SimulatedSocket() {
  if (endpoint_ != nullptr) endpoint_->Close();
}

void SimulatedSocket::Attach(Endpoint& endpoint) {
  endpoint_ = &endpoint;
  endpoint.on_change = [this] { Poll(); };
}

void SimulatedSocket::Connect(const Address& address, std::shared_ptr<Owner> owner) {
  connecting_ = std::move(owner);
  Attach(Endpoint::Connect(address));
}

void SimulatedSocket::Read(std::span<char> room, std::shared_ptr<Owner> owner) {
  room_ = room;
  reading_ = std::move(owner);
  Poll();
}

std::optional<size_t> SimulatedSocket::Write(std::span<const std::string_view> pieces) {
  std::string bytes;
  for (const std::string_view piece : pieces) bytes += piece.substr(0, Endpoint::window - bytes.size());
  return endpoint_->Write(bytes);
}

void SimulatedSocket::AwaitWritable(std::shared_ptr<Owner> owner) {
  writing_ = std::move(owner);
  Poll();
}

void SimulatedSocket::Cancel() {
  if (connecting_) Fail(std::move(connecting_), "Operation canceled");
  if (reading_) ready_.Push([owner = std::move(reading_)] { owner->OnReadCancelled(); });
  if (writing_) ready_.Push([owner = std::move(writing_)] { owner->OnWritable(); });
}

void SimulatedSocket::Close() {
  closed_ = true;
  Cancel();
  if (endpoint_ != nullptr) endpoint_->Close();
}

void SimulatedSocket::Shutdown() {
  if (endpoint_ != nullptr && endpoint_->connected()) endpoint_->Shutdown();
}

void SimulatedSocket::Poll() {
  if (connecting_ && endpoint_->connected()) {
    ready_.Push([this, owner = std::move(connecting_)] {
      if (closed_) return owner->OnFailure("Operation canceled");
      owner->OnConnected();
    });
  }
  if (reading_ && endpoint_->readable()) {
    const std::string bytes = endpoint_->Read(room_.size());
    std::ranges::copy(bytes, room_.begin());
    ready_.Push([owner = std::move(reading_), size = bytes.size()] { owner->OnRead(size); });
  }
  if (writing_ && endpoint_->writable()) ready_.Push([owner = std::move(writing_)] { owner->OnWritable(); });
  if (endpoint_->failure().empty()) return;
  if (connecting_) Fail(std::move(connecting_), endpoint_->failure());
  if (reading_) Fail(std::move(reading_), endpoint_->failure());
}

void SimulatedSocket::Fail(std::shared_ptr<Owner> owner, std::string_view reason) {
  ready_.Push([owner = std::move(owner), reason] { owner->OnFailure(std::string(reason)); });
}

}  // namespace ringcache::simulation
