#include "router/control/etcd_value.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "common/rpc/map_text.h"

namespace ringcache {
namespace {

namespace io = google::protobuf::io;

// No protobuf message starts like this: its first byte would name a wire type that does not exist.
constexpr std::string_view kGzipMagic = "\x1f\x8b";

constexpr size_t kLeastToCompress = 4 << 10;
constexpr size_t kMostUncompressed = 64 << 20;

}  // namespace

std::string ToEtcdValue(const ClusterMap& map) {
  std::string bytes = MapToBytes(map);
  if (bytes.size() < kLeastToCompress) return bytes;
  std::string value;
  io::StringOutputStream sink(&value);
  io::GzipOutputStream gzip(&sink);
  io::CodedOutputStream(&gzip).WriteString(bytes);
  if (!gzip.Close()) throw std::runtime_error("cannot compress the map");
  return value;
}

ClusterMap FromEtcdValue(const std::string& value) {
  if (!value.starts_with(kGzipMagic)) return MapFromBytes(value);
  io::ArrayInputStream source(value.data(), static_cast<int>(value.size()));
  io::GzipInputStream gzip(&source);
  std::string bytes;
  const void* piece = nullptr;
  for (int size = 0; bytes.size() <= kMostUncompressed && gzip.Next(&piece, &size);)
    bytes.append(static_cast<const char*>(piece), size);
  // The stream takes a value that is cut short for a whole one, but gzip's last four bytes give the size.
  uint32_t stated_size = 0;
  if (value.size() >= sizeof(stated_size)) {
    io::CodedInputStream::ReadLittleEndian32FromArray(
        reinterpret_cast<const uint8_t*>(value.data() + value.size() - sizeof(stated_size)), &stated_size);
  }
  if (gzip.ZlibErrorMessage() != nullptr || stated_size != bytes.size())
    throw std::runtime_error("its compressed form is damaged");
  return MapFromBytes(bytes);
}

void RefuseIfFull(const ClusterMap& present, size_t present_bytes, const ClusterMap& next, size_t next_bytes) {
  if (next_bytes <= kMaxEtcdValueBytes) return;
  const bool adds = next.nodes.size() > present.nodes.size() || next.shards.size() > present.shards.size() ||
                    (next.settings != present.settings && next.nodes == present.nodes && next_bytes > present_bytes);
  if (!adds) return;
  throw std::runtime_error(
      fmt::format("the cluster is full: with this its map would take {} bytes in etcd, of at most {}", next_bytes,
                  kMaxEtcdValueBytes));
}

}  // namespace ringcache
