#include "model/ports.hpp"

#include "sys/text.hpp"

namespace faultrun::inline model {

namespace {

// Shell commands are left alone, since a shell finds the ports in its environment.
class PortFiller {
public:
    explicit PortFiller(const Variables& ports) : ports_(ports) {}

    template <class... Parts>
    void operator()(Parts&... parts) const {
        (fill(parts), ...);
    }

private:
    void fill(std::string& text) const {
        for (const auto& [name, number] : ports_)
            text = sys::replaced(text, port_reference(name), number);
    }
    template <class Item>
    void fill(std::vector<Item>& items) const {
        for (Item& item : items) fill(item);
    }
    void fill(Variables::value_type& variable) const { fill(variable.second); }
    void fill(CommandLine& command) const {
        if (auto* argv = std::get_if<Argv>(&command)) fill(*argv);
    }
    void fill(Readiness& ready) const { (*this)(ready.port, ready.output); }
    void fill(Service& service) const { (*this)(service.run, service.ready, service.env); }
    void fill(Selector& it) const {
        (*this)(it.path, it.address, it.local, it.program, it.thread, it.stack);
    }
    void fill(std::optional<Trigger>& trigger) const {
        if (!trigger) return;
        if (auto* call = std::get_if<CallTrigger>(&*trigger)) fill(call->selector);
        if (auto* output = std::get_if<OutputTrigger>(&*trigger)) fill(output->regex);
    }
    void fill(Fault& it) const { (*this)(it.selector, it.timing.after, it.timing.until); }
    void fill(std::optional<Recovery>& recovery) const {
        if (auto* command = recovery ? std::get_if<CommandLine>(&*recovery) : nullptr)
            fill(*command);
    }

    const Variables& ports_;
};

}  // namespace

std::string port_reference(std::string_view name) {
    return "${" + std::string(name) + '}';
}

Scenario with_ports(Scenario scenario, const Variables& ports) {
    const PortFiller fill(ports);
    fill(scenario.run, scenario.env, scenario.matrix, scenario.stdin_file, scenario.stdout_file,
         scenario.stderr_file, scenario.services, scenario.ready, scenario.recover, scenario.faults,
         scenario.expect.stdout_patterns, scenario.expect.stderr_patterns);
    scenario.env.insert(scenario.env.end(), ports.begin(), ports.end());
    return scenario;
}

std::string with_port_name(std::string address, const Variables& ports) {
    for (const auto& [name, number] : ports) {
        if (address.ends_with(':' + number))
            return address.substr(0, address.size() - number.size()) + port_reference(name);
    }
    return address;
}

}  // namespace faultrun::inline model
