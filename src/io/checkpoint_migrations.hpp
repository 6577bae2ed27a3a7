#pragma once

// The version of the checkpoint format, and the way from each earlier version to it.
//
// To rename, move or add state in a checkpoint: raise the version here, append a migration in
// checkpoint_migrations.cpp, and update the names in tests/io/checkpoint_names.txt. No `persist`
// function then has to know of any version but the newest.

#include "io/archive_file.hpp"

namespace tandem::detail {

inline constexpr FileFormat checkpoint_format{.name = "tandem.checkpoint", .version = 2};

/// A reader that shows a checkpoint of any version as one of the newest.
class CheckpointReader final : public ArchiveReader {
 public:
  explicit CheckpointReader(TensorFile& file);
};

}  // namespace tandem::detail
