// One of the servers that `ringcache up` runs. It is told if its parent dies, and does not get the terminal's Ctrl-C,
// so that the parent decides the order of stopping.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "common/base/clock.h"

namespace ringcache {

class ChildProcess {
 public:
  using OptionValues = std::map<std::string, std::string>;

  struct End {
    std::string how;
    bool by_itself;  // it failed, and was not stopped or killed
  };

  // `program` lies beside this executable. It gets exactly these options, whatever our environment holds.
  ChildProcess(std::string name, std::string program, OptionValues options);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { AwaitExit(); }

  const std::string& name() const { return name_; }
  pid_t pid() const { return pid_; }
  bool running() const { return pid_ != 0; }

  // For its next start.
  OptionValues& options() { return options_; }

  // Only on the main thread, whose end the child takes for its parent's.
  void Start();

  // If it has just ended, says how.
  std::optional<End> CheckExit();

  // Starts it unless it is running, or was restarted less than a second ago. Returns whether it is running.
  bool Revive();

  void AskToStop() const;

  // Asks it to stop, and kills it if it does not in time.
  void AwaitExit();

 private:
  std::string name_;
  std::string program_;
  OptionValues options_;
  pid_t pid_ = 0;
  std::optional<Instant> restarted_;
};

}  // namespace ringcache
