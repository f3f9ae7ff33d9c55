faultrun_library(run
  USES faultrun_faults faultrun_judge faultrun_scenario faultrun_stacks Boost::filesystem Threads::Threads
       cereal::cereal)
