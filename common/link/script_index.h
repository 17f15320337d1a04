// Which scripts the library has, and which go when it is full: the oldest first, and those from SCRIPT LOAD only when
// none from EVAL is left. The library's home and each router's mirror keep one beside the bodies.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <string_view>

namespace ringcache {

class ScriptIndex {
 public:
  using Evict = std::function<void(const std::string& sha)>;

  size_t size() const { return scripts_.size(); }
  bool contains(std::string_view sha) const { return scripts_.contains(sha); }

  // Returns whether the script is new, or is loaded for the first time. Calls `evict` for each script that is evicted
  // to make room.
  bool Add(const std::string& sha, size_t size, bool loaded, const Evict& evict);
  void Clear(const Evict& evict);

 private:
  using Queue = std::list<std::string>;
  struct Script {
    size_t size;
    bool loaded;
    Queue::iterator place;
  };

  Queue& QueueOf(bool loaded) { return queues_[loaded ? 1 : 0]; }
  void Remove(const std::string& sha);
  void EvictOne(const Evict& evict);

  std::map<std::string, Script, std::less<>> scripts_;
  std::array<Queue, 2> queues_;
  size_t bytes_ = 0;
};

}  // namespace ringcache
