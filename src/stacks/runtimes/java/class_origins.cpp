#include "stacks/runtimes/java/class_origins.hpp"

#include "sys/lookup.hpp"

namespace faultrun::stacks::java {
namespace {

constexpr int max_classes = 200000;
constexpr int origin_attempts = 3;

bool is_boot_loader(const Vm& vm, Address loader_data) {
    return vm.field(loader_data, "ClassLoaderData::_class_loader") == 0;
}

/// A jar inside a jar is named like "app.jar!/lib/log.jar!/".
bool is_jar(std::string_view source) {
    return source.ends_with(".jar") || source.ends_with(".jar!/");
}

}  // namespace

Origin ClassOrigins::of(Address klass) {
    if (const auto found = known_.find(klass); found != known_.end()) return found->second;
    for (int attempt = 0; attempt < origin_attempts; ++attempt) {
        try {
            return known_[klass] = look_up(klass);
        } catch (const Unreadable&) {
            continue;  // The collector may have been moving the objects.
        }
    }
    return known_[klass] = Origin::user;
}

std::optional<Origin> ClassOrigins::of_name(std::string_view name) {
    const Address klass = find_class(name, false);
    return klass == 0 ? std::nullopt : std::optional(of(klass));
}

Origin ClassOrigins::look_up(Address klass) {
    const std::string name = vm_.class_name(klass);
    if (name.starts_with("java/") || name.starts_with("jdk/") || name.starts_with("sun/") ||
        is_boot_loader(vm_, vm_.field(klass, "Klass::_class_loader_data")))
        return Origin::jdk;
    // Frameworks generate classes with such names beside the user's.
    if (sys::contains(name, "$$") || sys::contains(name, "$Proxy")) return Origin::library;

    const std::string source = source_of(heap_.mirror(klass));
    if (source.starts_with("jrt:/java.") || source.starts_with("jrt:/jdk.")) return Origin::jdk;
    // jlink puts an application's modules into the JDK's own image.
    const bool is_packaged = is_jar(source) || source.starts_with("jrt:");
    return is_packaged && source != main_source() ? Origin::library : Origin::user;
}

/// The URL of a class's CodeSource, or nothing.
std::string ClassOrigins::source_of(Address mirror) {
    const bool is_declared =
        heap_.offset_of(heap_.class_of(mirror), "protectionDomain").has_value();
    Address object = mirror;
    for (const auto* field :
         {is_declared ? "protectionDomain" : "protection_domain", "codesource", "location"}) {
        object = heap_.reference(object, field);
        if (object == 0) return "";
    }
    return heap_.string(heap_.reference(object, "protocol")) + ':' +
           heap_.string(heap_.reference(object, "file"));
}

// The launcher keeps the main class, however the command line named it.
const std::string& ClassOrigins::main_source() {
    constexpr std::string_view helper = "sun/launcher/LauncherHelper";
    if (main_source_) return *main_source_;
    if (vm_.global("Arguments::_java_command") == 0) return main_source_.emplace();
    // It may have been found in another process.
    const Address remembered = std::exchange(launcher_, 0);
    launcher_ = remembered != 0 && vm_.class_name(remembered) == helper ? remembered
                                                                        : find_class(helper, true);
    const Address main = launcher_ == 0 ? 0 : heap_.static_reference(launcher_, "appClass");
    return main_source_.emplace(main == 0 ? "" : source_of(main));
}

Address ClassOrigins::find_class(std::string_view name, bool in_boot_loader) const {
    int budget = max_classes;
    for (Address loader = vm_.global("ClassLoaderDataGraph::_head"); loader != 0 && --budget > 0;
         loader = vm_.field(loader, "ClassLoaderData::_next")) {
        if (is_boot_loader(vm_, loader) != in_boot_loader) continue;
        for (Address klass = vm_.field(loader, "ClassLoaderData::_klasses");
             klass != 0 && --budget > 0; klass = vm_.field(klass, "Klass::_next_link")) {
            if (vm_.class_name(klass) == name) return klass;
        }
    }
    return 0;
}

}  // namespace faultrun::stacks::java
