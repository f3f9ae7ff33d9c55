faultrun_library(run
  USES faultrun_faults faultrun_judge faultrun_power faultrun_scenario faultrun_stacks Boost::filesystem Threads::Threads
       cereal::cereal)
