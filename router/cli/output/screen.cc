#include "router/cli/output/screen.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>

#include "common/base/text.h"
#include "router/cli/output/terminal.h"

namespace ringcache {
namespace {

constexpr int kStopSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
std::atomic<bool> asked_to_stop = false;

void SendToScreen(std::string_view codes) {
  std::fwrite(codes.data(), 1, codes.size(), stdout);
  std::fflush(stdout);
}

}  // namespace

Screen::Screen() {
  for (const int signal : kStopSignals) std::signal(signal, [](int) { asked_to_stop = true; });
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) {
    keyboard_ = modes;
    modes.c_lflag &= ~(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VSUSP] = _POSIX_VDISABLE;  // which would leave the shell on our screen
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  SendToScreen("\x1b[?1049h\x1b[?25l\x1b[?7l");  // the other screen, with no cursor and no wrapping
}

Screen::~Screen() {
  SendToScreen("\x1b[?7h\x1b[?25h\x1b[?1049l");
  if (keyboard_) tcsetattr(STDIN_FILENO, TCSANOW, &*keyboard_);
  for (const int signal : kStopSignals) std::signal(signal, SIG_DFL);
}

void Screen::Draw(std::string_view lines) {
  std::vector<std::string> rows = Split(Trim(lines), '\n');
  if (const size_t height = SizeOfTerminal(STDOUT_FILENO).rows; rows.size() > height) {
    rows[height - 1] = Paint(fmt::format("and {} more lines", rows.size() - height + 1), Tone::kFaint);
    rows.resize(height);
  }
  // Clearing line by line does not flicker.
  std::string codes;
  for (const std::string& row : rows) codes += (codes.empty() ? "\x1b[H" : "\n") + row + "\x1b[K";
  SendToScreen(codes + "\x1b[J");
}

bool Screen::WaitUntil(Instant end) const {
  // Another thread may get the signal, and then nothing interrupts the poll.
  constexpr Millis kLongestPoll(100);
  while (!asked_to_stop) {
    const Millis left = std::chrono::ceil<Millis>(end - SteadyNow());
    pollfd keys{keyboard_ ? STDIN_FILENO : -1, POLLIN, 0};
    if (poll(&keys, 1, static_cast<int>(std::clamp(left, Millis(0), kLongestPoll).count())) > 0) {
      if (char key = 0; read(STDIN_FILENO, &key, 1) != 1 || ToLower(key) == 'q') return false;
    } else if (left <= Millis(0)) {
      return true;
    }
  }
  return false;
}

}  // namespace ringcache
