// The calls that CUDA and HIP share. API(Name) must give the vendor's name, such as cudaName.

namespace {

using emulator::machine;
using emulator::Status;
using Error = API(Error_t);
using StreamHandle = API(Stream_t);
using GraphHandle = API(Graph_t);
using CaptureMode = API(StreamCaptureMode);

Error error_of(Status status) { return static_cast<Error>(status); }

template <class T>
Error answer(T* place, std::type_identity_t<T> value) {
  *place = value;
  return API(Success);
}

Error launch(const void* kernel, dim3 grid, dim3 block, void** arguments, std::size_t local_bytes,
             StreamHandle stream) {
  if (grid.y * grid.z * block.y * block.z != 1) return error_of(Status::invalid_configuration);
  return error_of(machine().launch(kernel, {grid.x, block.x, local_bytes, {}}, arguments,
                                   machine().stream(stream)));
}

}  // namespace

// NOLINTBEGIN(misc-definitions-in-headers): each library includes this once
extern "C" {

const char* API(GetErrorName)(Error error) { return name_of(static_cast<Status>(error)); }
const char* API(GetErrorString)(Error error) { return API(GetErrorName)(error); }
Error API(GetLastError)() { return API(Success); }

Error API(GetDeviceCount)(int* count) { return answer(count, emulator::Machine::devices); }
Error API(GetDevice)(int* device) { return answer(device, machine().current_device); }
Error API(SetDevice)(int device) {
  if (device < 0 || device >= emulator::Machine::devices) return error_of(Status::invalid_device);
  return answer(&machine().current_device, device);
}

Error API(Malloc)(void** data, std::size_t bytes) {
  return error_of(machine().allocate(data, bytes));
}
Error API(Free)(void* data) { return error_of(machine().free(data)); }
Error API(MemcpyAsync)(void* to, const void* from, std::size_t bytes, API(MemcpyKind) /*kind*/,
                       StreamHandle stream) {
  return error_of(machine().copy(to, from, bytes, machine().stream(stream)));
}
Error API(MemsetAsync)(void* to, int byte, std::size_t bytes, StreamHandle stream) {
  return error_of(machine().fill(to, byte, bytes, machine().stream(stream)));
}

Error API(StreamCreateWithFlags)(StreamHandle* stream, unsigned flags) {
  if (flags != API(StreamNonBlocking)) return error_of(Status::invalid_value);
  return answer(stream, reinterpret_cast<StreamHandle>(&machine().make_stream()));
}
Error API(StreamSynchronize)(StreamHandle stream) {
  return error_of(machine().synchronize(machine().stream(stream)));
}
Error API(StreamDestroy)(StreamHandle stream) { return API(StreamSynchronize)(stream); }

Error API(ThreadExchangeStreamCaptureMode)(CaptureMode* mode) {
  const bool was = std::exchange(machine().relaxed, *mode == API(StreamCaptureModeRelaxed));
  return answer(mode, was ? API(StreamCaptureModeRelaxed) : API(StreamCaptureModeGlobal));
}
Error API(StreamBeginCapture)(StreamHandle stream, CaptureMode /*mode*/) {
  if (stream == nullptr) return error_of(Status::forbidden_in_capture);
  machine().stream(stream).capture.emplace();
  return API(Success);
}
Error API(StreamEndCapture)(StreamHandle handle, GraphHandle* graph) {
  emulator::Stream& stream = machine().stream(handle);
  const emulator::Graph commands = std::exchange(stream.capture, {}).value();
  if (std::exchange(stream.capture_is_spoiled, false)) return error_of(Status::capture_invalidated);
  return answer(graph, reinterpret_cast<GraphHandle>(new emulator::Graph(commands)));
}
Error API(GraphDestroy)(GraphHandle graph) {
  delete reinterpret_cast<emulator::Graph*>(graph);
  return API(Success);
}

}  // extern "C"
// NOLINTEND(misc-definitions-in-headers)
