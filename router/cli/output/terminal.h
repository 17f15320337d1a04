// Text for people: colour where it goes to a terminal, and numbers in short forms.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/clock.h"

namespace ringcache {

enum class Tone : uint8_t { kPlain, kGood, kWarning, kBad, kStrong, kFaint };

// Whether the descriptor is a terminal that can redraw a line.
bool IsCapableTerminal(int fd);

struct TerminalSize {
  size_t columns = 80;
  size_t rows = 24;
};
TerminalSize SizeOfTerminal(int fd);

// For standard output: in colour if that is a terminal, unless NO_COLOR is set.
std::string Paint(std::string_view text, Tone tone);

// UTF-8 that cannot drive a terminal. Control characters, and bytes that are not UTF-8, are written as \xNN.
std::string Legible(std::string_view bytes);

// Of legible text.
size_t CountCharacters(std::string_view text);

std::string CountText(uint64_t count);                         // 1,234,567
std::string CountOf(uint64_t count, std::string_view thing);   // 1 key, 1,200 keys
std::string DurationText(std::chrono::duration<double> time);  // 850ns, 1.2ms, 3m05s

}  // namespace ringcache
