faultrun_library(trace
  SOURCES address.cpp buffers.cpp call.cpp call_flow.cpp decoder.cpp descriptors.cpp filter.cpp
          launch.cpp loader.cpp memory.cpp paths.cpp proc.cpp registers.cpp remote.cpp tasks.cpp
          timeouts.cpp tracer.cpp tracer_world.cpp waiter.cpp
  USES faultrun_sys)
