#include "node/journal/value_snapshot.h"

#include <unordered_set>
#include <vector>

#include "node/types/dictionary.h"
#include "node/types/entry_stream.h"
#include "node/types/list.h"
#include "node/types/sorted_set.h"
#include "node/types/string.h"

namespace ringcache {
namespace {

// Goes in the order of the names' hashes. A row that changes ahead of the cursor is written then, and later passed.
template <class T>
class RowSnapshot final : public ValueSnapshot {
 public:
  using ValueSnapshot::ValueSnapshot;

  bool Step() override {
    constexpr size_t kRowsPerScan = 256;
    cursor_ = T(cell_).Scan(cursor_, kRowsPerScan, [&](const auto& row) {
      if (passed_.empty() || passed_.erase(std::string(row.name)) == 0) Write(row);
    });
    Flush();
    finished_ = cursor_ == 0;
    return !finished_;
  }

 private:
  void Write(const ScoredRow& row) {
    fields_.Text(row.name);
    fields_.Fixed(row.score);
  }
  void Write(const Row& row) {
    fields_.Text(row.name);
    if (T::kType == Type::kHash) fields_.Text(row.value);
  }

  void BeforeRowChanges(std::string_view name) override {
    const uint64_t position = HashKey(name) >> (64 - ScanCursor::kPositionBits);
    if (finished_ || position < cursor_ || !passed_.emplace(name).second) return;
    if constexpr (T::kType == Type::kSortedSet) {
      if (const auto score = T(cell_).Score(name)) Write(ScoredRow{name, *score});
    } else {
      if (const auto value = T(cell_).Find(name)) Write(Row{name, *value});
    }
    if (piece_.size() >= kPieceBytes) Flush();
  }

  uint64_t cursor_ = 0;
  bool finished_ = false;
  std::unordered_set<std::string> passed_;
};

// Goes from the front. What is left to write is the indexes from `next_` up to `end_`, as they are now.
class SequenceSnapshot : public ValueSnapshot {
 public:
  using ValueSnapshot::ValueSnapshot;

  bool Step() override {
    if (next_ < end_) WritePiece(end_);
    return next_ < end_;
  }

 protected:
  // Writes at least one, and none from `stop` on.
  virtual void WritePiece(size_t stop) = 0;

  void BeforeSplice(size_t index, size_t removed, size_t inserted) override {
    if (index >= end_) return;
    const size_t stop = std::min(index + removed, end_);
    while (next_ < stop) WritePiece(end_);
    if (next_ == end_) {
      next_ = end_ = 0;
      return;
    }
    next_ += inserted - removed;
    end_ += inserted - removed;
  }

  size_t next_ = 0;
  size_t end_ = 0;
};

class StringSnapshot final : public SequenceSnapshot {
 public:
  StringSnapshot(Keyspace& keyspace, SlotId table, const Entry& entry, Buffer& out)
      : SequenceSnapshot(keyspace, table, entry, out) {
    end_ = String(cell_).size();
    // A string that was big stays so, even if it was then cut to nothing.
    if (end_ == 0) AppendValue(out, ValueHead::Of(table, entry), ValueForm::kWhole, {});
  }

 private:
  void WritePiece(size_t stop) override {
    piece_.Append(String(cell_).Get().substr(next_, std::min(stop - next_, kPieceBytes)));
    next_ += piece_.size();
    Flush();
  }
};

class ListSnapshot final : public SequenceSnapshot {
 public:
  ListSnapshot(Keyspace& keyspace, SlotId table, const Entry& entry, Buffer& out)
      : SequenceSnapshot(keyspace, table, entry, out) {
    end_ = List(cell_).size();
  }

  bool Step() override {
    if (SequenceSnapshot::Step()) return true;
    for (; !popped_.empty() && piece_.size() < kPieceBytes; popped_.pop_back()) fields_.Text(popped_.back());
    Flush();
    return !popped_.empty();
  }

 private:
  void WritePiece(size_t stop) override {
    List(cell_).Walk(End::kFront, next_, [&](std::string_view item) {
      fields_.Text(item);
      return ++next_ < stop && piece_.size() < kPieceBytes;
    });
    Flush();
  }

  // Items that leave at the back are kept until their turn.
  void BeforeSplice(size_t index, size_t removed, size_t inserted) override {
    if (index <= next_ || index >= end_ || index + removed < end_)
      return SequenceSnapshot::BeforeSplice(index, removed, inserted);
    const List list(cell_);
    list.Walk(End::kBack, list.size() - end_, [&](std::string_view item) {
      popped_.emplace_back(item);
      return --end_ > index;
    });
  }

  std::vector<std::string> popped_;  // the last item first
};

// The groups are written at once, since any read changes them.
class StreamSnapshot final : public SequenceSnapshot {
 public:
  StreamSnapshot(Keyspace& keyspace, SlotId table, const Entry& entry, Buffer& out)
      : SequenceSnapshot(keyspace, table, entry, out), history_(EntryStream(cell_).history()) {
    end_ = EntryStream(cell_).size();
    EntryStream(cell_).groups().ForEach([&](const ConsumerGroup& group) { WriteGroup(group); });
  }

  bool Step() override {
    if (SequenceSnapshot::Step()) return true;
    fields_.Fixed(history_);
    Flush(ValueForm::kHistory);
    return false;
  }

 private:
  void WriteGroup(const ConsumerGroup& group) {
    fields_.Text(group.name());
    fields_.Fixed(group.position().last_delivered);
    if (const auto read = group.position().entries_read) fields_.Fixed(*read);
    Flush(ValueForm::kGroup);
    group.consumers().ForEach([&](const Consumer& consumer) {
      const auto open = [&] {
        fields_.Text(group.name());
        fields_.Text(consumer.name());
        fields_.Fixed(consumer.seen_at());
        fields_.Fixed(consumer.active_at());
      };
      open();
      const size_t full = piece_.size() + std::max(piece_.size(), kPieceBytes);
      consumer.pending().ForEach([&](const Consumer::Pending& pending) {
        fields_.Fixed(pending.id);
        fields_.Fixed(group.pending().Find(pending.id)->delivery);
        if (piece_.size() < full) return;
        Flush(ValueForm::kPending);
        open();
      });
      Flush(ValueForm::kPending);
    });
  }

  void WritePiece(size_t stop) override {
    EntryStream(cell_).Walk({next_id_}, End::kFront, [&](const StreamEntry& entry) {
      fields_.Fixed(entry.id());
      entry.ReadFields([&](size_t count) { fields_.Number(count); },
                       [&](std::string_view name, std::string_view value) {
                         fields_.Text(name);
                         fields_.Text(value);
                       });
      next_id_ = entry.id().Next();
      return ++next_ < stop && piece_.size() < kPieceBytes;
    });
    Flush();
  }

  StreamHistory history_;
  StreamId next_id_;
};

}  // namespace

std::unique_ptr<ValueSnapshot> ValueSnapshot::Begin(Keyspace& keyspace, SlotId table, const Entry& entry, Buffer& out) {
  switch (entry.type()) {
    case Type::kString: return std::make_unique<StringSnapshot>(keyspace, table, entry, out);
    case Type::kList: return std::make_unique<ListSnapshot>(keyspace, table, entry, out);
    case Type::kSet: return std::make_unique<RowSnapshot<MemberSet>>(keyspace, table, entry, out);
    case Type::kSortedSet: return std::make_unique<RowSnapshot<SortedSet>>(keyspace, table, entry, out);
    case Type::kHash: return std::make_unique<RowSnapshot<Hash>>(keyspace, table, entry, out);
    case Type::kStream: break;
  }
  return std::make_unique<StreamSnapshot>(keyspace, table, entry, out);
}

ValueSnapshot::ValueSnapshot(Keyspace& keyspace, SlotId table, const Entry& entry, Buffer& out)
    : cell_(keyspace, Cell::kDetached, {}, 0, nullptr),
      key_(entry.key()),
      head_(ValueHead::Of(table, entry)),
      out_(out) {
  head_.key = key_;
  cell_.Adopt(entry.type(), std::unique_ptr<BigValue>(entry.big()));  // until Abandon
  entry.big()->set_snapshot_hook(this);
}

ValueSnapshot::~ValueSnapshot() {
  cell_.entry().big()->set_snapshot_hook(nullptr);
  cell_.Abandon();
  if (inherited_) cell_.keyspace().reaper().Dispose(std::move(inherited_));
}

void ValueSnapshot::Flush(ValueForm form) {
  if (!piece_.empty()) AppendValue(out_, head_, form, piece_.view());
  piece_.Clear();
}

}  // namespace ringcache
