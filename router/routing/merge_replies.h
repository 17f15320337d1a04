// How the replies to the pieces of a scattered request become one.
#pragma once

#include <span>

#include "router/routing/scatter.h"

namespace ringcache {

// For any route but kCursor. `piece_of_key` is for kSplitValues. It may consume the pieces' bytes.
void MergeReplies(Route route, std::span<Scatter::Piece> pieces, std::span<const uint16_t> piece_of_key, Reply& reply);

// Returns a piece whose reply is an error, or the empty reply of a cancelled blocking command. Null if there is none.
const Scatter::Piece* FindFailure(std::span<const Scatter::Piece> pieces);

}  // namespace ringcache
