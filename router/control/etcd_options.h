// How to reach an etcd cluster, and where in it the map is.
#pragma once

#include <string>
#include <vector>

#include "common/base/address.h"

namespace ringcache {

struct EtcdOptions {
  std::vector<Address> endpoints;
  std::string prefix;  // of every key

  // The paths are of PEM files, which are read again for each new connection.
  bool tls = false;
  std::string authorities;  // empty for the system's
  std::string certificate;  // empty for none
  std::string key;
};

}  // namespace ringcache
