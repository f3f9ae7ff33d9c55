#include "report/merge/import_run.hpp"

#include "report/formats/digest.hpp"
#include "sys/files.hpp"

namespace faultrun::report {

namespace {

namespace fs = std::filesystem;

// Links stay links. `to` is new, so none is written through.
void copy_entries(const fs::path& from, const fs::path& to) {
    for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
        const fs::path copy = to / entry.path().filename();
        if (entry.is_symlink()) {
            fs::copy_symlink(entry, copy);
        } else if (entry.is_directory()) {
            fs::create_directory(copy);
            copy_entries(entry, copy);
        } else if (entry.is_regular_file()) {
            sys::replace_with_copy(copy, entry);
        }
    }
}

}  // namespace

Json adopt_run(OutFolder& out, Json run, const fs::path& from) {
    return out.publish(out.reserve({.name = folder_name(run)}, ""),
                       [&](const fs::path& draft, const fs::path& folder) {
                           if (!from.empty()) copy_entries(from, draft);
                           move_run(run, folder);
                           return run;
                       });
}

}  // namespace faultrun::report
