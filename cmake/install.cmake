include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/gradkern)

install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS gradkern_headers gradkern_gradkern gradkern_cuda gradkern_hip gradkern_xpu
        EXPORT gradkern-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT gradkern-targets NAMESPACE gradkern:: DESTINATION ${package_dir})

write_basic_package_version_file(gradkern-config-version.cmake
                                 COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/gradkern-config.cmake cmake/components.cmake
              ${PROJECT_BINARY_DIR}/gradkern-config-version.cmake
        DESTINATION ${package_dir})
