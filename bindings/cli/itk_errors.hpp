#pragma once

#include <itkMacro.h>

#include <regex>

#include "session.hpp"

// Like `about`, without the source file, class and address that ITK puts in its messages.
template <class Step>
auto about_itk(const std::string &subject, Step step) -> decltype(step()) {
    return about(subject, [&] {
        try {
            return step();
        } catch (const itk::ExceptionObject &error) {
            const std::regex prefix(R"((itk::ERROR|ITK ERROR): *(\w+ ?\(0x\w+\): *)?)");
            throw std::runtime_error(std::regex_replace(error.GetDescription(), prefix, ""));
        }
    });
}
