#include "router/control/node_watch.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>

#include "common/base/log.h"
#include "common/rpc/conversions.h"
#include "common/rpc/transport.h"
#include "proto/control.grpc.pb.h"

namespace ringcache {
namespace {

constexpr Millis kWatchTick(50);
constexpr Millis kLongestTick(250);  // any more of a tick was a pause of this process
constexpr Millis kSilence(2000);
constexpr Millis kStuckEngine(60'000);
constexpr Millis kReopenPause(250);

// After a partition heals, a new connection works long before TCP tries an old one again.
constexpr Millis kAbandonAfter(4000);

// One process's reports. Unless it is closed, exactly one operation on it is in the queue.
struct ReportStream {
  enum class Step : uint8_t { kClosed, kOpening, kReading, kClosing };

  Member node;
  NodeObservation seen;
  Step step = Step::kClosed;
  Millis last_event{};
  bool abandoned = false;  // this call was cancelled from here
  bool unwanted = false;   // the map no longer has the process
  std::unique_ptr<v1::Agent::Stub> stub;
  std::unique_ptr<grpc::ClientContext> context;
  std::unique_ptr<grpc::ClientAsyncReader<v1::NodeReport>> reader;
  v1::NodeReport report;
  grpc::Status status;

  void Abandon() {
    abandoned = true;
    if (step != Step::kClosed) context->TryCancel();
  }
};

}  // namespace

// It has its own queue, since the threads behind gRPC's callbacks sleep for 100 ms whenever they have been idle.
class NodeWatch::Streams {
 public:
  explicit Streams(std::function<void()> changed) : changed_(std::move(changed)) {}

  ~Streams() {
    Follow({});
    thread_.request_stop();
    thread_.join();
    queue_.Shutdown();
    void* tag = nullptr;
    bool ok = false;
    queue_.Next(&tag, &ok);
  }

  void Follow(const ClusterMap& map) {
    std::map<std::pair<std::string_view, uint64_t>, const Member*> unwatched;
    for (const Member& node : map.nodes) unwatched[{node.id, node.incarnation}] = &node;
    const std::lock_guard lock(mutex_);
    for (ReportStream& stream : streams_) {
      if (stream.unwanted || unwatched.erase({stream.node.id, stream.node.incarnation}) != 0) continue;
      stream.unwanted = true;
      stream.Abandon();
    }
    for (const auto& [process, node] : unwatched) {
      ReportStream& stream = streams_.emplace_back();
      stream.node = *node;
      stream.seen.state.incarnation = node->incarnation;
      Open(stream);
    }
  }

  Observations Observe() const {
    const std::lock_guard lock(mutex_);
    Observations observations;
    for (const ReportStream& stream : streams_) {
      if (!stream.unwanted) observations[stream.node.id] = stream.seen;
    }
    return observations;
  }

  Millis now() const {
    const std::lock_guard lock(mutex_);
    return now_;
  }

 private:
  void Run(const std::stop_token& stop) {
    for (bool done = false; !done;) {
      void* tag = nullptr;
      bool ok = false;
      const gpr_timespec deadline =
          gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_millis(kWatchTick.count(), GPR_TIMESPAN));
      const bool any = queue_.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::GOT_EVENT;
      std::unique_lock lock(mutex_);
      if (any) Advance(*static_cast<ReportStream*>(tag), ok);
      Tick();
      done = stop.stop_requested() && std::ranges::all_of(streams_, [](const ReportStream& stream) {
               return stream.step == ReportStream::Step::kClosed;
             });
      lock.unlock();
      if (std::exchange(news_, false)) changed_();
    }
  }

  void Open(ReportStream& stream) {
    stream.reader.reset();
    stream.context = std::make_unique<grpc::ClientContext>();
    if (std::exchange(stream.abandoned, false) || !stream.stub) {
      stream.stub = v1::Agent::NewStub(OpenChannel(stream.node.admin_address));
    }
    stream.step = ReportStream::Step::kOpening;
    stream.last_event = now_;
    stream.reader = stream.stub->AsyncWatch(stream.context.get(), {}, &queue_, &stream);
  }

  void Advance(ReportStream& stream, bool ok) {
    using enum ReportStream::Step;
    if (stream.step == kClosing) {
      stream.step = kClosed;
      stream.last_event = now_;
    } else if (ok) {
      if (std::exchange(stream.step, kReading) == kReading) Hear(stream);
      stream.reader->Read(&stream.report, &stream);
    } else {
      if (!stream.abandoned) Judge(stream, Health::kDead);
      stream.step = kClosing;
      stream.reader->Finish(&stream.status, &stream);
    }
  }

  void Hear(ReportStream& stream) {
    NodeState state = FromProto(stream.report.state());
    if (state.incarnation != stream.node.incarnation) {
      Judge(stream, Health::kDead);
      return stream.Abandon();
    }
    // Until it follows a map, it has nothing to say. One from before feature levels is sent no maps, and so must count
    // as silent; it may have been paused when the map was upgraded.
    if (state.epoch == 0 || stream.node.feature_level == kBeforeFeatureLevels) return;
    stream.last_event = now_;
    news_ |= !SameButForStats(state, stream.seen.state);
    stream.seen.state = std::move(state);
    Judge(stream, Millis(stream.report.busy_millis()) < kStuckEngine ? Health::kAlive : Health::kSilent);
  }

  void Tick() {
    const auto passed = std::chrono::duration_cast<Millis>(SteadyNow() - last_tick_);
    if (passed < kWatchTick) return;
    last_tick_ += passed;
    now_ += std::min(passed, kLongestTick);
    streams_.remove_if(
        [](const ReportStream& stream) { return stream.unwanted && stream.step == ReportStream::Step::kClosed; });
    for (ReportStream& stream : streams_) {
      const Millis quiet = now_ - stream.last_event;
      if (stream.step == ReportStream::Step::kClosed) {
        if (quiet >= kReopenPause) Open(stream);
        continue;
      }
      if (quiet >= kSilence) Judge(stream, Health::kSilent);
      if (quiet >= kAbandonAfter && !stream.abandoned) stream.Abandon();
    }
  }

  void Judge(ReportStream& stream, Health health) {
    const Health before = std::exchange(stream.seen.health, health);
    if (before == health || stream.unwanted) return;
    news_ = true;
    const std::string name = fmt::format("node {} at {}", stream.node.id, stream.node.address.ToString());
    if (health == Health::kAlive) {
      if (before != Health::kUnknown) log::Info("{} answers again", name);
    } else if (before == Health::kAlive && !stream.seen.state.leaving) {
      log::Warning("{} {}", name, health == Health::kDead ? "is gone" : "is silent");
    }
  }

  std::function<void()> changed_;
  grpc::CompletionQueue queue_;
  mutable std::mutex mutex_;
  std::list<ReportStream> streams_;
  Millis now_{};
  Instant last_tick_ = SteadyNow();
  bool news_ = false;
  std::jthread thread_{[this](const std::stop_token& stop) { Run(stop); }};
};

NodeWatch::NodeWatch(std::function<void()> changed) : streams_(std::make_unique<Streams>(std::move(changed))) {}
NodeWatch::~NodeWatch() = default;

void NodeWatch::Follow(const ClusterMap& map) { streams_->Follow(map); }
Observations NodeWatch::Observe() const { return streams_->Observe(); }
Millis NodeWatch::now() const { return streams_->now(); }

}  // namespace ringcache
