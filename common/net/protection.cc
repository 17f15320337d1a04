#include "common/net/protection.h"

#include <algorithm>
#include <boost/asio/ip/address.hpp>

#include "common/base/log.h"
#include "common/net/resolve.h"
#include "common/net/tcp.h"

namespace ringcache {

OwnedStream Protection::Adopt(EventLoop& loop, Descriptor socket) const {
  return AdoptTcpStream(loop, std::move(socket), *this);
}

OwnedStream Protection::Connect(EventLoop& loop, const Address& address) const {
  return ConnectTcpStream(loop, address, *this);
}

Protection& ClusterProtection() {
  static Protection protection;
  return protection;
}

bool IsLoopback(const std::string& host) {
  namespace ip = boost::asio::ip;
  const auto is_loopback = [](const ip::address& address) {
    const bool mapped = address.is_v6() && address.to_v6().is_v4_mapped();
    return mapped ? ip::make_address_v4(ip::v4_mapped, address.to_v6()).is_loopback() : address.is_loopback();
  };
  boost::system::error_code error;
  if (const ip::address address = ip::make_address(host, error); !error) return is_loopback(address);
  const std::vector<Address> found = ResolveName({host, 0});
  return !found.empty() &&
         std::ranges::all_of(found, [&](const Address& one) { return is_loopback(ip::make_address(one.host)); });
}

void RareWarning::Write(std::string_view text) {
  const Instant now = SteadyNow();
  Instant next = next_;
  if (now < next || !next_.compare_exchange_strong(next, now + std::chrono::seconds(5))) {
    ++unwritten_;
  } else if (const uint64_t unwritten = unwritten_.exchange(0)) {
    log::Warning("{} (after {} more of the kind)", text, unwritten);
  } else {
    log::Warning("{}", text);
  }
}

}  // namespace ringcache
