#include "tests/simulation/world/simulated_reactor.h"

#include <stdexcept>
#include <utility>
#include <vector>

#include "tests/simulation/world/simulated_socket.h"

namespace ringcache::simulation {
namespace {

// An accepted connection travels as a Descriptor. Its number is negative, so that closing it touches no real file.
constexpr int kFirstDescriptor = -2;
std::vector<Endpoint*> accepted_endpoints;

class SimulatedAlarm final : public Reactor::Alarm {
 public:
  explicit SimulatedAlarm(TaskQueue& ready) : ready_(ready) {}

  void Start(Millis delay, std::function<void()> task) override {
    task_ = std::make_shared<std::function<void()>>(std::move(task));
    const auto wait = std::chrono::ceil<Duration>(std::max(delay, Millis(0)) / CurrentProcess()->machine().clock_rate);
    After(wait + 1us, [&ready = ready_, weak = std::weak_ptr(task_)] {
      if (const auto due = weak.lock()) ready.Push(std::move(*due));
    });
  }

 private:
  TaskQueue& ready_;
  std::shared_ptr<std::function<void()>> task_;
};

class SimulatedAcceptor final : public Reactor::Acceptor {
 public:
  SimulatedAcceptor(TaskQueue& ready, const Address& address) : ready_(ready), port_(address) {
    port_.on_connection = [this] { Poll(); };
  }

  uint16_t port() const override { return port_.port(); }

  void Accept(std::function<void(Descriptor)> accepted, std::function<void(const std::string&)> /*failed*/) override {
    accepted_ = std::move(accepted);
    Poll();
  }

 private:
  void Poll() {
    if (!accepted_ || port_.unaccepted.empty()) return;
    ready_.Push([this, alive = std::weak_ptr(alive_), accepted = std::exchange(accepted_, nullptr)] {
      if (alive.expired()) return;
      const int descriptor = kFirstDescriptor - static_cast<int>(accepted_endpoints.size());
      accepted_endpoints.push_back(port_.unaccepted.front());
      port_.unaccepted.pop_front();
      accepted(Descriptor(descriptor));
    });
  }

  TaskQueue& ready_;
  ListeningPort port_;
  std::function<void(Descriptor)> accepted_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

class SimulatedReactor final : public Reactor {
 public:
  ~SimulatedReactor() override {
    DropQueuedWork();
    while (!ready_.tasks.empty()) std::exchange(ready_.tasks, {});
  }

  // Time passes between batches of handlers, so other threads and the network can get in between.
  void Run() override {
    while (!stopped_) {
      ready_.changed.Wait([&] { return stopped_ || !ready_.tasks.empty(); });
      for (size_t batch = ready_.tasks.size(); batch != 0 && !stopped_; --batch) ready_.RunFirst();
      if (!ready_.tasks.empty()) Sleep(Between(1us, 30us));
    }
  }

  void Stop() override {
    stopped_ = true;
    ready_.changed.NotifyAll();
  }

  void RunReady() override {
    stopped_ = false;
    while (!stopped_ && !ready_.tasks.empty()) ready_.RunFirst();
  }

  void Post(std::function<void()> task) override {
    ready_.Push([this, task = std::move(task)] {
      Enter();
      task();
    });
  }

  void OnSignals(std::initializer_list<int> /*signals*/, std::function<void(int)> /*handler*/) override {
    throw std::logic_error("a simulated process gets no signals");
  }

  std::unique_ptr<Alarm> NewAlarm() override { return std::make_unique<SimulatedAlarm>(ready_); }

  std::unique_ptr<Acceptor> Listen(const Address& address) override {
    return std::make_unique<SimulatedAcceptor>(ready_, address);
  }

  std::unique_ptr<Socket> NewSocket() override { return std::make_unique<SimulatedSocket>(ready_, nullptr); }

  std::unique_ptr<Socket> Adopt(Descriptor connection) override {
    return std::make_unique<SimulatedSocket>(ready_, accepted_endpoints.at(kFirstDescriptor - connection.get()));
  }

 private:
  TaskQueue ready_;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Reactor> MakeSimulatedReactor() { return std::make_unique<SimulatedReactor>(); }

}  // namespace ringcache::simulation
