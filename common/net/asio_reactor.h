// The servers' Reactor, on Boost.Asio and epoll. This header keeps Asio out of the files that use it.
#pragma once

#include <memory>

#include "common/net/reactor.h"

namespace ringcache {

std::unique_ptr<Reactor> MakeAsioReactor();

}  // namespace ringcache
