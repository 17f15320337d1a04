// What the real EventLoop runs on in the simulation. EventLoop::Run blocks the simulated thread that calls it.
#pragma once

#include <memory>

#include "common/net/reactor.h"

namespace ringcache::simulation {

std::unique_ptr<Reactor> MakeSimulatedReactor();

}  // namespace ringcache::simulation
