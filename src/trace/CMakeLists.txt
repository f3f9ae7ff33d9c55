faultrun_library(trace
  SOURCES address.cpp arrivals.cpp buffers.cpp call.cpp call_flow.cpp chain.cpp decoder.cpp
          descriptors.cpp filter.cpp launch.cpp loader.cpp memory.cpp naps.cpp narrower.cpp
          paths.cpp proc.cpp registers_arm64.cpp registers_x86_64.cpp remedies.cpp remote.cpp
          spinner.cpp target_cache.cpp tasks.cpp timeouts.cpp tracee.cpp tracer.cpp tracer_world.cpp
          waiter.cpp wake_ups.cpp watch.cpp
  USES faultrun_sys)
