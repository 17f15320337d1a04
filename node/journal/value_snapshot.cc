#include "node/journal/value_snapshot.h"

#include <utility>

#include "node/types/operations/type_operations.h"

namespace ringcache {
namespace {

ValueHead WithKey(ValueHead head, std::string_view key) {
  head.key = key;
  return head;
}

}  // namespace

ValueSnapshot::ValueSnapshot(Keyspace& keyspace, SlotId table, const Entry& entry, Buffer& out)
    : cell_(keyspace, Cell::kDetached, {}, 0, nullptr),
      key_(entry.key()),
      effects_(out, WithKey(ValueHead::Of(table, entry), key_)) {
  cell_.Adopt(entry.type(), std::unique_ptr<BigValue>(entry.big()));  // until Abandon
  cursor_ = OperationsOf(entry.type()).BeginSnapshot(cell_, effects_);
  entry.big()->set_snapshot_hook(this);
}

ValueSnapshot::~ValueSnapshot() {
  cell_.entry().big()->set_snapshot_hook(nullptr);
  cell_.Abandon();
  if (inherited_) cell_.keyspace().reaper().Dispose(std::move(inherited_));
}

void ValueSnapshot::Inherit(std::unique_ptr<BigValue> value) {
  inherited_ = std::move(value);
  on_inherit();
}

}  // namespace ringcache
