faultrun_public_library(components
  SOURCES background.cpp
          logger/buffer.cpp logger/events.cpp logger/folder.cpp logger/logger.cpp
          logger/records.cpp logger/segments.cpp logger/spool.cpp logger/writers.cpp
          pool/frames.cpp pool/job_table.cpp pool/pool.cpp pool/serve.cpp pool/supervisor.cpp
          pool/worker_process.cpp
  USES faultrun_base -pthread
  HEADERS_OF Boost::headers fmt::fmt-header-only)
add_library(faultrun::components ALIAS faultrun_components)
target_include_directories(faultrun_components PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(faultrun_components PUBLIC cxx_std_20)

faultrun_program(faultrun-component
  SOURCES program/checks.cpp program/logger_load.cpp program/main.cpp program/naive_logger.cpp
          program/naive_pool.cpp program/pool_load.cpp program/queue_load.cpp
  USES faultrun::components faultrun_sys Boost::headers CLI11::CLI11)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(program/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
