#include "tests/simulation/cluster/server.h"

#include "tests/simulation/world/endpoint.h"

namespace ringcache::simulation {

Server::Server(const std::string& name) : machine_(AddMachine(name)) {
  After(UpTo(100ms), [this] { StartIfDue(); });
}

void Server::StartIfDue() {
  if (holds_ != 0 || machine_.process != nullptr) return;
  Process& process = Process::Start(machine_);
  process.OnEnd([this] { After(Between(100ms, 500ms), [this] { StartIfDue(); }); });
  Spawn(process, [this, &process] {
    Main();
    process.End();
  });
}

void Server::StayDown(Duration downtime) {
  ++holds_;
  Sleep(downtime);
  --holds_;
  After({}, [this] { StartIfDue(); });
}

void Server::Kill(Duration downtime) {
  if (machine_.process != nullptr) machine_.process->End();
  StayDown(downtime);
}

void Server::Terminate(Duration downtime) {
  Process* const process = machine_.process;
  if (process == nullptr || !RequestStop()) return Kill(downtime);
  ++holds_;
  while (!process->ended()) Sleep(10ms);
  --holds_;
  StayDown(downtime);
}

void Server::CutPower(Duration downtime) {
  ++machine_.power_cuts;
  ++machine_.boot;
  OnPowerCut();
  Kill(downtime);
  --machine_.power_cuts;
}

}  // namespace ringcache::simulation
