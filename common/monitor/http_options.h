// Where a process serves HTTP, and to whom.
#pragma once

#include <functional>
#include <string>

#include "common/options/security.h"

namespace ringcache {

struct HttpOptions {
  bool on = false;
  Address address;
  bool port_is_default = false;  // so if it is taken, a free one will do
  std::string password_digest;   // SHA-256 of --http-password-file; if empty, the clients' password counts

  // Where there is neither password, only the probes answer.
  bool needs_password = false;

  // Makes a stream of each connection, on the monitor's thread.
  std::function<OwnedStream(EventLoop&, Descriptor)> adopt = &EventLoop::Adopt;
};

// Unless the port is given, a joined node takes a free one.
HttpOptions ReadHttpOptions(const Options& options, const Security& security, bool joined = false);

}  // namespace ringcache
