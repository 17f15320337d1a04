// Holds back the output of streams until the writes that it reflects are committed. For one event loop.
//
// Its owner numbers the turns that must wait, as rounds. Whatever a stream puts out is stamped with the round that is
// required when the stream is next written, and leaves once that round is released.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace ringcache {

class Stream;

class HeldReplies {
 public:
  // Each stream's state. Its output is, in order: `free` bytes that may leave, the bytes of each hold, and bytes
  // that have no round yet.
  struct Holds {
    struct Hold {
      uint64_t round;
      size_t size;
    };

    size_t free = 0;
    size_t stamped = 0;
    std::vector<Hold> held;
    bool listed = false;
  };

  uint64_t required() const { return required_; }
  uint64_t released() const { return released_; }
  bool open() const { return released_ >= required_; }

  // Whether any stream has output in this turn.
  bool in_use() const { return !due_.empty(); }

  void Require(uint64_t round) { required_ = round; }
  void Release(uint64_t round);

  // After the owner has decided about this turn, and before the streams are written.
  void EndTurn() { due_.clear(); }

  // Ends the connections with output of this turn, or output that is held. Later output still waits for the round.
  void DropHeld();

  // For streams. Admit returns how much of the output may leave, and Sent must follow.
  void Announce(Stream& stream) { due_.push_back(&stream); }
  size_t Admit(Stream& stream);
  static void Sent(Stream& stream, size_t size);

 private:
  uint64_t required_ = 0;
  uint64_t released_ = 0;
  std::vector<Stream*> due_;  // the loop keeps them alive until they are written
  std::vector<std::shared_ptr<Stream>> waiting_;
};

}  // namespace ringcache
