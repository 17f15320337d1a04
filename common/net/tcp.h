// Stream on a Socket: buffering, held replies and encryption. Callers reach it through EventLoop and Protection.
#pragma once

#include "common/net/protection.h"

namespace ringcache {

OwnedStream AdoptTcpStream(EventLoop& loop, Descriptor connection, const Protection& protection);
OwnedStream ConnectTcpStream(EventLoop& loop, const Address& address, const Protection& protection);

}  // namespace ringcache
