// A map from keys, which need not exist, to their waiters, watchers or readers. Lookups reuse the hash that a write has
// already computed. Its memory counts against maxmemory.
#pragma once

#include <string>
#include <string_view>

#include "node/store/hash_table.h"

namespace ringcache {

template <class Value>
class KeyMap {
 public:
  // A node's address is stable until it is erased.
  struct Node : heap::Allocated {
    std::basic_string<char, std::char_traits<char>, heap::Allocator<char>> key;
    uint64_t hash = 0;
    SlotId slot = 0;
    Node* same_key = nullptr;  // the same key in another slot
    Value value{};
  };

  KeyMap() = default;
  KeyMap(KeyMap&&) noexcept = default;
  KeyMap& operator=(KeyMap&&) noexcept = default;
  ~KeyMap() {
    while (FreeSome()) {
    }
  }

  bool empty() const { return table_.empty(); }
  size_t size() const { return table_.size(); }

  Node* Find(SlotId slot, std::string_view key, uint64_t hash) const {
    Node* node = table_.Find(key, hash);
    while (node != nullptr && node->slot != slot) node = node->same_key;
    return node;
  }

  Node& FindOrAdd(SlotId slot, std::string_view key) {
    const uint64_t hash = HashKey(key);
    if (Node* const found = Find(slot, key, hash)) return *found;
    Node* const node = new Node{{}, {key.begin(), key.end()}, hash, slot, table_.Find(key, hash)};
    if (node->same_key != nullptr) {
      table_.Replace(hash, node->same_key, node);
    } else {
      table_.Insert(hash, node);
    }
    return *node;
  }

  void Erase(Node& node) {
    if (Node* before = table_.Find(node.key, node.hash); before != &node) {
      while (before->same_key != &node) before = before->same_key;
      before->same_key = node.same_key;
    } else {
      if (node.same_key != nullptr) {
        table_.Replace(node.hash, &node, node.same_key);
      } else {
        table_.Erase(node.hash, &node);
      }
    }
    delete &node;
  }

  // Returns a random node. The map must not be empty.
  Node& Pick(Random& random) const { return *table_.Pick(random); }

  // Calls visit(Node&) for those in the slots. It must not add or erase any.
  template <class Visit>
  void ForEachIn(std::span<const SlotRange> slots, Visit visit) const {
    table_.ForEach([&](Node* node) {
      for (; node != nullptr; node = node->same_key) {
        if (std::ranges::any_of(slots, [&](const SlotRange& range) { return range.Contains(node->slot); }))
          visit(*node);
      }
    });
  }

  // As HashTable::DrainSome.
  bool FreeSome() {
    return table_.DrainSome([](Node* node) {
      while (node != nullptr) delete std::exchange(node, node->same_key);
    });
  }

 private:
  struct Traits {
    using Item = Node;
    using Summary = NoSummary;
    static std::string_view Key(const Node& node) { return node.key; }
  };

  HashTable<Traits> table_;
};

}  // namespace ringcache
