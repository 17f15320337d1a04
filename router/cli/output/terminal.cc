#include "router/cli/output/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cstdlib>

#include "common/base/text.h"

namespace ringcache {
namespace {

std::string_view Variable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one
  return value != nullptr ? value : "";
}

}  // namespace

bool IsCapableTerminal(int fd) { return isatty(fd) != 0 && Variable("TERM") != "dumb"; }

TerminalSize SizeOfTerminal(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {};
  return {size.ws_col, size.ws_row};
}

std::string Paint(std::string_view text, Tone tone) {
  constexpr int kCodes[] = {0, 32, 33, 31, 1, 2};
  static const bool in_colour = IsCapableTerminal(STDOUT_FILENO) && Variable("NO_COLOR").empty();
  if (!in_colour || tone == Tone::kPlain) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<int>(tone)], text);
}

std::string Legible(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  std::string text;
  for (const char* at = bytes.begin(); at != bytes.end();) {
    const char* next = at;
    const utf::code_point point = utf::utf_traits<char>::decode(next, bytes.end());
    if (point == utf::illegal || point == utf::incomplete || point < ' ' || (point >= 0x7f && point < 0xa0)) {
      text += "\\x" + Hex({at++, 1});
    } else {
      text.append(at, next);
      at = next;
    }
  }
  return text;
}

size_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, boost::locale::utf::utf_traits<char>::is_lead);
}

std::string CountText(uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", CountText(count / 1000), count % 1000);
}

std::string CountOf(uint64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", CountText(count), thing, count == 1 ? "" : "s");
}

std::string DurationText(std::chrono::duration<double> time) {
  double amount = time.count() * 1e9;
  for (const std::string_view unit : {"ns", "us", "ms", "s"}) {
    if (amount < (unit == "s" ? 59.5 : 999.5)) return fmt::format("{:.{}f}{}", amount, amount < 9.95 ? 1 : 0, unit);
    amount /= 1000;
  }
  const int64_t seconds = std::chrono::round<std::chrono::seconds>(time).count();
  if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  if (seconds < 86400) return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{}d{:02}h", seconds / 86400, seconds / 3600 % 24);
}

}  // namespace ringcache
