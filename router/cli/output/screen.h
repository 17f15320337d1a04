// The whole terminal, for a view that is drawn again and again. It is given back as it was, also after Ctrl-C.
#pragma once

#include <termios.h>

#include <optional>
#include <string_view>

#include "common/base/clock.h"

namespace ringcache {

class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  // Leaves out what does not fit.
  static void Draw(std::string_view lines);

  // Returns false as soon as the operator presses q, or a signal asks us to stop.
  bool WaitUntil(Instant end) const;

 private:
  std::optional<termios> keyboard_;  // as it was
};

}  // namespace ringcache
