#include "common/base/clock.h"

#include "common/base/failpoint.h"

namespace ringcache {
namespace {

class RealClock final : public Clock {
 public:
  int64_t NowMicros() const override {
    if (Environment::simulated != nullptr) [[unlikely]]
      return Environment::simulated->UnixMicros();
    return std::chrono::duration_cast<Micros>(std::chrono::system_clock::now().time_since_epoch()).count() + skew_;
  }

 private:
  int64_t skew_ = 1000 * failpoint::Number("clock-skew");
};

const Instant kStart = SteadyNow();
const uint64_t kStartTicks = Ticks();

double TicksPerMicro() {
  if (Environment::simulated != nullptr) return Micros(1) / Instant::duration(1);
  const std::chrono::duration<double, std::micro> elapsed = SteadyNow() - kStart;
  return static_cast<double>(Ticks() - kStartTicks) / elapsed.count();
}

}  // namespace

const Clock& SystemClock() {
  static const RealClock clock;
  return clock;
}

int64_t TicksToMicros(uint64_t ticks) { return static_cast<int64_t>(static_cast<double>(ticks) / TicksPerMicro()); }

uint64_t MicrosToTicks(int64_t micros) {
  const double ticks = static_cast<double>(micros) * TicksPerMicro();
  return micros < 0 || ticks >= 0x1p64 ? UINT64_MAX : static_cast<uint64_t>(ticks);
}

}  // namespace ringcache
