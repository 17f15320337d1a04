// The frames on a link between a router's event loop and a node: a 16-byte header and a body. One link carries the
// requests of many clients, and replies name the request that they answer. docs/architecture.md has the rules.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/cluster/slot.h"
#include "common/resp/reply.h"

namespace ringcache::link {

static_assert(std::endian::native == std::endian::little, "frames are little-endian and copied as they are");

// A node may send each client this many bytes beyond what the router has credited.
inline constexpr int64_t kReplyCredit = 1 << 20;

// A larger reply travels in pieces of this size, between other clients' replies.
inline constexpr size_t kChunkSize = 256 << 10;

// Where a body is "words", it is RESP bulk strings end to end.
enum class Kind : uint8_t {
  // From the router.
  kHello = 1,      // a Hello; always the first frame
  kCommand,        // a client's request, for `slot`
  kSlotsCommand,   // a list of slot ranges, then a client's request that is addressed to them
  kReissue,        // 8 bytes of milliseconds that a blocking request has waited elsewhere, and then that request
  kResume,         // the router has seen the client's kNotOwner, so its requests may run again
  kKeepScript,     // to the home of the functions: a script that a client has sent with EVAL
  kNotice,         // `flags` is a Notice about the client; it keeps its place among the client's requests
  kReport,         // asks for the node's Stats
  kResetCounters,  // likewise, and then zeroes them
  kSync,           // asks for empty Stats, to learn that the frames before it have had their effect
  kCredit,         // the client has taken `request` more bytes
  kSubscribe,      // this link now has `request` subscribers to the topic of kind `flags` that the body names
  kScript,         // a SHA-1 and its script, for EVALSHA on this link
  kForgetScript,   // a SHA-1, or nothing for all
  kPing,

  // From another node, in place of kHello. Records of the journal follow it, and no more frames.
  kTransfer = 48,

  // From the node.
  kWelcome = 64,
  kRefusal,    // why the Hello was refused; always the last frame
  kReply,      // RESP bytes, or the last of them; empty for a blocking command that was cancelled
  kReplyPart,  // RESP bytes, with `slot` more pieces to follow
  kNotOwner,   // the request was not executed, and none of its client's will be until kResume
  kResolved,   // the words that a waiting request is to be reissued as; its reply is still to come
  kStats,      // answers kReport, kResetCounters and kSync, in their order
  kPong,
  kGoodbye,  // no request that is unanswered was executed; always the last frame

  // A RESP integer, their version, and then the function libraries as words. From a node, and from a router to the
  // other nodes.
  kFunctions = 96,

  // Events, from the node. They never come in the middle of a reply, nor before the reply of the command behind them.
  kMessage = 128,  // words: a topic of kind `flags`, and what its subscribers get; `request` is 1 if `client` caused it
  kInvalidate,     // a key that `client` has read; `request` is 1 if it changed the key itself
  kInvalidateAll,
  kSlowCommand,  // a RESP array: a command of `client` that took `request` microseconds
  kBadScript,    // the SHA-1 of a script that does not compile
  kKeptScript,   // from the home of the functions, to every link: a script; `request` is 1 if it was loaded
  kScriptsFlushed,
  kCallDenied,  // words: a user, and what a script of `client` was refused; `flags` is the Denial::Reason
};

// About a request.
enum Flag : uint8_t {
  kResp3 = 1 << 0,
  kNoTouch = 1 << 1,
  kTracked = 1 << 2,  // the client caches what it reads

  // Its ACL user may not do everything. The router has checked the request, but cannot know what a script will call.
  // So a command with kRunsScripts has one word more at its end: User::Badge, or nothing for an EXEC without scripts.
  kRestricted = 1 << 3,
};

enum class Notice : uint8_t { kTimeOut, kInterrupt, kCancel, kUnwatch };  // the first three end a blocking command

// What a client can subscribe to.
enum class Topic : uint8_t { kChannel, kPattern, kShardChannel, kKeyPrefix, kMonitor };
inline constexpr size_t kTopicKinds = 5;

struct [[gnu::packed, gnu::may_alias]] Header {
  uint32_t size = 0;  // of the body
  uint32_t client = 0;
  uint32_t request = 0;
  SlotId slot = 0;
  Kind kind{};
  uint8_t flags = 0;
};
static_assert(sizeof(Header) == 16);

// A view of a whole frame in a buffer, or of none.
class Frame {
 public:
  // The frame at the start of `input`, if all of it is there.
  explicit Frame(std::string_view input) {
    if (input.size() < sizeof(Header)) return;
    const size_t size = sizeof(Header) + Load<uint32_t>(input.data() + offsetof(Header, size));
    if (input.size() >= size) bytes_ = {input.data(), size};
  }

  explicit operator bool() const { return !bytes_.empty(); }
  std::string_view bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }
  const Header& header() const { return *reinterpret_cast<const Header*>(bytes_.data()); }
  std::string_view body() const { return {bytes_.data() + sizeof(Header), bytes_.size() - sizeof(Header)}; }

 private:
  std::string_view bytes_;
};

// Field by field: copying a header that was just put together would wait for its stores to reach the cache.
inline void WriteHeader(char* at, const Header& header, size_t body_size) {
  Store(at + offsetof(Header, size), static_cast<uint32_t>(body_size));
  Store(at + offsetof(Header, client), header.client);
  Store(at + offsetof(Header, request), header.request);
  Store(at + offsetof(Header, slot), header.slot);
  Store(at + offsetof(Header, kind), header.kind);
  Store(at + offsetof(Header, flags), header.flags);
}

inline void AppendFrame(Buffer& out, const Header& header, std::string_view body = {}) {
  char* const at = out.Reserve(sizeof(Header) + body.size());
  WriteHeader(at, header, body.size());
  out.Commit(CopyBytes(at + sizeof(Header), body));
}

void AppendWords(Buffer& out, const Header& header, std::initializer_list<std::string_view> words);

// The list that opens a kSlotsCommand. Take fails unless the ranges are ascending and within the slots.
void AppendSlotRanges(Buffer& out, std::span<const SlotRange> ranges);
bool TakeSlotRanges(std::string_view& body, std::vector<SlotRange>& ranges);

}  // namespace ringcache::link
