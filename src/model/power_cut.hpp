// What came of trying the states that a power cut could leave on the disk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/frame.hpp"
#include "model/scenario.hpp"

namespace faultrun::inline model {

/// Holds the files of the reported state, in a run's capture folder and then in its report's.
inline constexpr const char* saved_state_folder = "disk-state";

/// A call that changed the disk or synced it. Paths are relative to the run directory, and are
/// those of the time of the call.
struct DiskCall {
    enum class Kind : std::uint8_t {
        create,
        link,
        remove,
        rename,
        attributes,
        resize,
        write,
        sync,
        failed_sync,  ///< It dropped the data that it should have saved.
    };

    Kind kind = Kind::write;
    std::string syscall;
    std::string path;  ///< Empty for a sync of the whole disk.
    std::string to;    ///< A rename's new name.
    std::uint64_t bytes = 0;
    /// It is a rename onto a file, or a write or truncation that takes the place of older bytes.
    bool replaces = false;
    Stack stack;
};

/// One lost call, or the lost writes to one file from one line of code.
struct LostCalls {
    DiskCall first;
    std::uint64_t count = 1;
    std::uint64_t bytes = 0;
};

/// A path at which a state differs from what the program saw.
struct DamagedFile {
    std::string path;
    bool is_folder = false;
    std::optional<std::uint64_t> size;      ///< Empty if nothing has that name.
    std::optional<std::uint64_t> expected;  ///< The same, as the program saw it.
    bool is_older_file = false;             ///< The name leads to another file than it should.
    /// Of the bytes that it has: those that read as zeros in place of data, and as older data.
    std::uint64_t zeros = 0;
    std::uint64_t stale = 0;
};

/// The finest part that a state loses, from the likeliest to the rarest.
enum class Grain : std::uint8_t { nothing, calls, pages, sectors };

/// A file from before the run that no path holds any more, in any of its complete versions.
struct DestroyedFile {
    std::string path;
    std::string copy;  ///< The file that was to take its place, if it was removed.
};

/// One state in which the checks failed.
struct FailedState {
    std::string pin;               ///< The value for the key `state`.
    std::optional<DiskCall> next;  ///< The first call that had not returned.
    std::string last_printed;      ///< The last line of the checks' input.
    std::vector<LostCalls> lost;   ///< The first few, in order.
    std::uint64_t lost_left_out = 0;
    std::uint64_t lost_files = 0;  ///< How many files and folders those calls were about.
    std::optional<DiskCall> kept;  ///< A later call that did reach the disk.
    bool kept_same_file = false;
    /// The last call that had destroyed older data of a damaged file.
    std::optional<DiskCall> overwrite;
    std::vector<DamagedFile> files;  ///< The first few.
    std::uint64_t file_count = 0;
    Grain grain = Grain::nothing;
    bool needs_posix = false;  ///< The model `journal` does not allow it.
    std::optional<DestroyedFile> destroyed;
};

/// One call in the row of all calls, with the states of the cut just before it.
struct CutPoint {
    std::uint64_t number = 0;      ///< From 1.
    std::optional<DiskCall> call;  ///< Empty for the end. Its stack has only the leading frame.
    std::uint64_t tried = 0;
    std::uint64_t failed = 0;
    bool is_reported = false;  ///< The story is about this cut.
    bool is_lost = false;      ///< The call is lost in the state of the story.
};

struct PowerCut {
    std::uint64_t tried = 0;
    std::uint64_t failed = 0;
    std::uint64_t untested = 0;
    Duration duration{};    ///< From the program's start until the last state was tried.
    bool is_share = false;  ///< Other partitions try other states.
    /// The reported state is of a moment at which the program was still running.
    bool is_before_end = false;
    std::optional<FailedState> worst;
    std::vector<CutPoint> row;  ///< A long row has gaps.

    bool checks_test_nothing = false;  ///< They hold with the disk emptied, or there are none.
    bool pin_not_found = false;        ///< So every state was tried.
    bool gave_up = false;              ///< Too many recoveries ran out of time.
};

}  // namespace faultrun::inline model
