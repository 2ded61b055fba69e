include(GNUInstallDirs)
install(TARGETS artifact-bloom)
# scripts/build-go builds it, and scripts/package calls that.
install(PROGRAMS build/go/bin/artifact-bloom-registry-guard TYPE BIN OPTIONAL)
install(DIRECTORY proto/artifact_bloom DESTINATION ${CMAKE_INSTALL_DATADIR}/artifact-bloom/proto)
install(FILES proto/openapi.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/artifact-bloom)
install(FILES deploy/systemd/artifact-bloom.service deploy/systemd/artifact-bloom-collect.service
              deploy/systemd/artifact-bloom-collect.timer
              deploy/systemd/artifact-bloom-registry-guard.service DESTINATION lib/systemd/system)
# The unit reads its settings from /etc. An installation elsewhere than /usr leaves /etc alone, and
# none overwrites what an operator has there.
install(CODE "
  if(CMAKE_INSTALL_PREFIX MATCHES \"/usr(/local)?$\" AND NOT EXISTS \$ENV{DESTDIR}/etc/artifact-bloom/serve.toml)
    file(INSTALL \"${PROJECT_SOURCE_DIR}/deploy/systemd/serve.toml\" DESTINATION /etc/artifact-bloom)
  endif()")
install(FILES deploy/completion.bash RENAME artifact-bloom
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The artifact-bloom project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A gRPC and HTTP sidecar for artifact stores. It answers from memory where it
can, and from PostgreSQL where it must.")
# So that an upgrade keeps the operator's changes.
file(WRITE ${PROJECT_BINARY_DIR}/conffiles "/etc/artifact-bloom/serve.toml\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/conffiles)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
# Only --data-dir needs these: the server programs, and a way for initdb to look up the unit's
# dynamic user.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "postgresql, libnss-systemd")
include(CPack)
