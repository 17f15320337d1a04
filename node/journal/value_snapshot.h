// Writes one big value as it was at one instant, a piece at a time, while commands go on changing it. What a change
// would destroy is written first. So a change costs about as much again, however large the value is, except in the
// middle of a list or stream and anywhere in a string.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "node/journal/values.h"

namespace ringcache {

class ValueSnapshot : public RowSnapshotHook {
 public:
  // The entry must be big. The effects go to `out`, and name `table`.
  static std::unique_ptr<ValueSnapshot> Begin(Keyspace& keyspace, SlotId table, const Entry& entry, Buffer& out);

  ValueSnapshot(Keyspace& keyspace, SlotId table, const Entry& entry, Buffer& out);
  ~ValueSnapshot() override;

  // Writes a piece. Returns whether there is more.
  virtual bool Step() = 0;

  // Is called when the value's key has gone.
  std::function<void()> on_inherit;

 protected:
  static constexpr size_t kPieceBytes = 64 << 10;

  // Writes what `piece_` holds, if anything.
  void Flush(ValueForm form = ValueForm::kRows);

  void BeforeRowChanges(std::string_view /*name*/) override {}
  void BeforeSplice(size_t /*index*/, size_t /*removed*/, size_t /*inserted*/) override {}

  Cell cell_;  // a second way to the value, which outlasts its key
  Buffer piece_;
  FieldWriter fields_{piece_};

 private:
  void Inherit(std::unique_ptr<BigValue> value) override {
    inherited_ = std::move(value);
    on_inherit();
  }

  std::string key_;
  ValueHead head_;
  Buffer& out_;
  std::unique_ptr<BigValue> inherited_;
};

}  // namespace ringcache
