// The log that needs no name. The type is built in.
namespace metal {

constant os_log os_log_default("", "");

} // namespace metal
