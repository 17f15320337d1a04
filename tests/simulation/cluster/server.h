// A machine that runs a router or a node, with the supervisor that starts it again whenever it ends.
#pragma once

#include <string>

#include "tests/simulation/world/scheduler.h"

namespace ringcache::simulation {

class Server {
 public:
  explicit Server(const std::string& name);
  virtual ~Server() = default;

  Machine& machine() const { return machine_; }
  const std::string& name() const { return machine_.name; }

  // These three are for a thread of another process, and return when the server may start again.
  void Kill(Duration downtime);
  void Terminate(Duration downtime);
  void CutPower(Duration downtime);

 protected:
  // The main thread of each of its processes. The process ends when this returns.
  virtual void Main() = 0;

  // What SIGTERM does. Returns false if the process has no handler for it yet.
  virtual bool RequestStop() = 0;

  virtual void OnPowerCut() {}

 private:
  void StartIfDue();
  void StayDown(Duration downtime);

  Machine& machine_;
  int holds_ = 0;  // faults that keep it from starting
};

}  // namespace ringcache::simulation
