// The one place that names Boost.Process's headers, which moved in 1.86 and again in 1.88.
#pragma once

// Boost 1.74's headers use these without including them.
#include <algorithm>
#include <utility>

#include <boost/version.hpp>

#if BOOST_VERSION >= 108600
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
namespace faultrun::sys {
namespace bp = boost::process::v1;
}
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
namespace faultrun::sys {
namespace bp = boost::process;
}
#endif
