#include "report/store/saved_state.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sys/files.hpp"
#include "sys/mapped_file.hpp"

namespace faultrun::report {

namespace fs = std::filesystem;

void carry_state(Run& run, const Secrets& secrets, const fs::path& capture_folder,
                 const fs::path& draft) {
    // One of the scenario's own files may have the folder's name.
    if (!run.cut || !fs::exists(capture_folder / saved_state_folder) ||
        fs::exists(fs::symlink_status(draft / saved_state_folder)))
        return;
    fs::create_directory(draft / saved_state_folder);
    Texts& saved = run.cut->saved = {saved_state_folder};
    bool has_secret = false;
    for (const auto& entry :
         fs::recursive_directory_iterator(capture_folder / saved_state_folder)) {
        const std::string path = entry.path().lexically_relative(capture_folder);
        if (secrets.has_credential(path) ||
            (entry.is_regular_file() &&
             secrets.has_credential(
                 sys::MappedFile(sys::open_file(entry.path(), O_RDONLY).get()).text()))) {
            has_secret = true;
            continue;
        }
        if (entry.is_directory()) {
            fs::create_directory(draft / path);
        } else {
            sys::copy_tree(entry.path(), draft / path);
        }
        saved.push_back(path);
    }
    std::ranges::sort(saved);
    if (has_secret)
        run.notes.emplace_back(
            "files of the state that hold a credential are left out of the report");
}

}  // namespace faultrun::report
