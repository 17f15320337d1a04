// Imports a value that is too large for one request. It is built by ordinary commands under a temporary name in the
// key's slot, and renamed once it is complete, so no client sees a part of it.
#pragma once

#include "common/rdb/file.h"
#include "router/cli/transfer/resp_connection.h"

namespace ringcache {

// The key's database must be selected. Returns what one RESTORE would have answered.
Answer RestoreInParts(RespConnection& server, const rdb::Record& key, bool replace);

}  // namespace ringcache
