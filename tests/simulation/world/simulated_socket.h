// The Socket that the real TcpStream uses, on a simulated endpoint.
#pragma once

#include "common/net/socket.h"
#include "tests/simulation/world/endpoint.h"
#include "tests/simulation/world/task_queue.h"

namespace ringcache::simulation {

class SimulatedSocket final : public Socket {
 public:
  // Its operations end through `ready`. `endpoint` is null if it has yet to connect.
  SimulatedSocket(TaskQueue& ready, Endpoint* endpoint);
  ~SimulatedSocket() override;

  void Connect(const Address& address, std::shared_ptr<Owner> owner) override;
  void Read(std::span<char> room, std::shared_ptr<Owner> owner) override;
  std::optional<size_t> Write(std::span<const std::string_view> pieces) override;
  void AwaitWritable(std::shared_ptr<Owner> owner) override;
  void Cancel() override;
  void Close() override;
  void ShutdownInput() override { endpoint_->ShutdownInput(); }
  void Shutdown() override;
  void SetKeepAlive(int /*seconds*/) override {}
  Address local() const override { return endpoint_->local(); }
  Address remote() const override { return endpoint_->remote(); }
  int descriptor() override { return -1; }

 private:
  void Attach(Endpoint& endpoint);

  // Ends the operations that can end now.
  void Poll();
  void Fail(std::shared_ptr<Owner> owner, std::string_view reason);

  TaskQueue& ready_;
  Endpoint* endpoint_ = nullptr;
  std::span<char> room_;
  bool closed_ = false;

  // Each is null unless that operation is under way.
  std::shared_ptr<Owner> connecting_;
  std::shared_ptr<Owner> reading_;
  std::shared_ptr<Owner> writing_;
};

}  // namespace ringcache::simulation
