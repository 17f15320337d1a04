// Bounds the memory of one event loop's requests and replies. The rule is that everything but the largest account must
// fit the limit. So one request or reply of any size always gets through, and a client that takes long over a huge
// one holds up nobody else. If the others do not fit, only one account at a time may go on growing.
//
// It only counts. Those who ask for Room wait when there is none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <ranges>
#include <utility>

namespace ringcache {

class BufferBudget {
 public:
  // Requests and replies up to this size never wait for Room.
  static constexpr size_t kSmall = 4 << 10;

  // Smaller accounts are not ranked, which keeps ordinary traffic cheap.
  static constexpr size_t kLeastRanked = 32 << 10;

  // What one client holds. The budget outlives it.
  class Account {
   public:
    Account(BufferBudget& budget, uint32_t client) : budget_(budget), serial_(++budget.accounts_), client_(client) {}
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() { Set(0); }

    size_t bytes() const { return bytes_; }
    void Set(size_t bytes) {
      if (bytes != bytes_ && (bytes >= kLeastRanked || bytes_ >= kLeastRanked)) [[unlikely]]
        budget_.Rank(*this, bytes);
      budget_.Recount(bytes_, bytes);
    }

   private:
    friend class BufferBudget;

    BufferBudget& budget_;
    uint64_t serial_;
    uint32_t client_;
    size_t bytes_ = 0;
  };

  // A node's share of its maxmemory, which is 0 for no limit.
  static size_t LimitForNode(size_t maxmemory);

  void set_limit(size_t limit);
  size_t limit() const { return limit_; }
  size_t used() const { return used_; }

  // For memory that is in no account, and so never counts as the largest. `counted` is what it last came to.
  void Recount(size_t& counted, size_t bytes) { used_ += bytes - std::exchange(counted, bytes); }

  // False in ordinary times, and then Room has no limit.
  bool tight() const { return used_ > soft_limit_; }

  // Only what is small may begin.
  bool crowded() const { return tight() && used_ - largest() > soft_limit_; }

  // Even small things have added up. Nothing that may need much should begin.
  bool full() const { return tight() && used_ - largest() > limit_; }

  // How much more the account may take now, at least kSmall. Null stands for one that holds nothing.
  size_t Room(const Account* account) const;

  // Gives one account unlimited Room, as the largest has, for when all are waiting for each other. Null for none.
  void set_exempt(const Account* account) { exempt_ = account != nullptr ? account->serial_ : 0; }

  // The clients of the ranked accounts, those that hold the most first.
  auto Ranked() const { return ranked_ | std::views::reverse | std::views::values; }

 private:
  size_t largest() const { return ranked_.empty() ? 0 : ranked_.rbegin()->first.first; }
  uint64_t largest_serial() const { return ranked_.empty() ? 0 : ranked_.rbegin()->first.second; }
  void Rank(const Account& account, size_t bytes);

  size_t limit_ = SIZE_MAX;
  size_t soft_limit_ = SIZE_MAX;
  size_t used_ = 0;
  uint64_t accounts_ = 0;
  uint64_t exempt_ = 0;
  uint64_t leader_ = 0;  // the serial of the account that may grow however crowded the budget is
  std::map<std::pair<size_t, uint64_t>, uint32_t> ranked_;  // by bytes and serial
};

}  // namespace ringcache
