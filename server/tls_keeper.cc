#include "server/tls_keeper.h"

#include <fcntl.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/util/log.h"

namespace artifact_bloom {
namespace {

StatusOr<File> CopyInMemory(std::string_view content) {
  File copy(memfd_create("tls", MFD_CLOEXEC));
  if (!copy.is_open() ||
      write(copy.descriptor(), content.data(), content.size()) != std::ssize(content)) {
    return SystemError("cannot copy the TLS files");
  }
  return copy;
}

std::string PathOf(const File& file) { return Cat("/proc/self/fd/", file.descriptor()); }

StatusOr<TlsPem> ReadPem(const TlsFiles& files) {
  TlsPem pem;
  AB_ASSIGN_OR_RETURN(pem.certificate, ReadSmallFile(files.certificate));
  AB_ASSIGN_OR_RETURN(pem.key, ReadSmallFile(files.key));
  if (files.authority.empty()) return pem;
  AB_ASSIGN_OR_RETURN(pem.authority, ReadSmallFile(files.authority));
  return pem;
}

}  // namespace

StatusOr<std::unique_ptr<TlsKeeper>> TlsKeeper::Open(const TlsFiles& files) {
  AB_RETURN_IF_ERROR(CheckTlsFiles(files));
  if (files.certificate.empty() && !files.authority.empty())
    return InvalidArgument("--tls-client-ca needs --tls-cert and --tls-key");
  std::unique_ptr<TlsKeeper> keeper(new TlsKeeper(files));
  AB_RETURN_IF_ERROR(keeper->Reload());
  return keeper;
}

Status TlsKeeper::Reload() {
  if (files_.certificate.empty()) return OkStatus();
  AB_ASSIGN_OR_RETURN(TlsPem pem, ReadPem(files_));
  if (pem == pem_) return OkStatus();

  // The copies are checked, since the files may have changed again by now.
  AB_ASSIGN_OR_RETURN(File certificate, CopyInMemory(pem.certificate));
  AB_ASSIGN_OR_RETURN(File key, CopyInMemory(pem.key));
  AB_ASSIGN_OR_RETURN(File authority, CopyInMemory(pem.authority));
  AB_ASSIGN_OR_RETURN(TlsContext context,
                      LoadTlsCopies(files_, {PathOf(certificate), PathOf(key), PathOf(authority)}));

  // Should gRPC read between these two, its next reading a second later puts that right.
  AB_RETURN_IF_ERROR(Replace(key_copy_, std::move(key)));
  AB_RETURN_IF_ERROR(Replace(certificate_copy_, std::move(certificate)));
  AB_RETURN_IF_ERROR(Replace(authority_copy_, std::move(authority)));
  if (!pem_.certificate.empty()) LogInfo("read new TLS files");
  pem_ = std::move(pem);
  context_ = std::move(context);
  return OkStatus();
}

// The descriptor keeps its number, and so its path.
Status TlsKeeper::Replace(File& watched, File fresh) {
  // gRPC reads the key and then the certificates, and starts again if a file's time has changed
  // in between. It compares whole seconds.
  const timespec changed_at{++copies_made_, 0};
  const std::array times = {changed_at, changed_at};
  if (futimens(fresh.descriptor(), times.data()) != 0 ||
      (watched.is_open() && dup3(fresh.descriptor(), watched.descriptor(), O_CLOEXEC) < 0)) {
    return SystemError("cannot replace the copy of the TLS files");
  }
  if (!watched.is_open()) watched = std::move(fresh);
  return OkStatus();
}

std::shared_ptr<grpc::ServerCredentials> TlsKeeper::GrpcCredentials() const {
  if (files_.certificate.empty()) return grpc::InsecureServerCredentials();
  const bool checks_clients = !files_.authority.empty();
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          PathOf(key_copy_), PathOf(certificate_copy_),
          checks_clients ? PathOf(authority_copy_) : "", /*refresh_interval_sec=*/1));
  options.watch_identity_key_cert_pairs();
  if (checks_clients) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

std::optional<int64_t> TlsKeeper::expiry() const {
  return files_.certificate.empty() ? std::nullopt : std::optional(ExpiryOf(context()));
}

}  // namespace artifact_bloom
