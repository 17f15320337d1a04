// Events for the origins. They arise in the middle of commands, while a reply is half written, so they wait here
// until the command is over.
#pragma once

#include <vector>

#include "node/engine/dispatch/caller.h"

namespace ringcache {

class Outbox {
 public:
  void Add(Origin& origin) { origins_.push_back(&origin); }
  void Remove(Origin& origin) {
    std::erase(origins_, &origin);
    std::erase(due_, &origin);
  }
  const std::vector<Origin*>& origins() const { return origins_; }

  // Where to append a frame.
  Buffer& To(Origin& origin) {
    if (origin.undelivered_.empty()) due_.push_back(&origin);
    return origin.undelivered_;
  }

  void Deliver() {
    while (!due_.empty()) {
      Origin& origin = *due_.back();
      due_.pop_back();
      std::swap(delivering_, origin.undelivered_);
      origin.DeliverEvents(delivering_.view());
      delivering_.Clear();
    }
  }

 private:
  std::vector<Origin*> origins_;
  std::vector<Origin*> due_;
  Buffer delivering_;
};

}  // namespace ringcache
