import { pypi } from './install.js';
import { HOST, type Server, startServer } from './process.js';

/** `phoenix serve`, without its gRPC listener, which binds every interface whatever the host is. */
const SERVE = `
import sys
from phoenix.server.grpc_server import GrpcServer
init = GrpcServer.__init__
GrpcServer.__init__ = lambda self, *args, **options: init(self, *args, **{**options, "disabled": True})
from phoenix.server.main import main
sys.argv = ["phoenix", "serve"]
main()
`;

/** Starts Arize Phoenix. Its `url` takes OTLP, and serves the UI and the REST API. */
export async function startPhoenix(): Promise<Server> {
  return startServer({
    // It does not start with OpenTelemetry 1.46. Its own container has this version.
    program: await pypi('arize-phoenix==20.26.1', 'opentelemetry-sdk==1.45.0', 'opentelemetry-exporter-otlp==1.45.0'),
    args: () => ['-c', SERVE],
    env: ({ main }, folder) => ({
      PHOENIX_HOST: HOST,
      PHOENIX_PORT: `${main}`,
      PHOENIX_WORKING_DIR: folder,
      PHOENIX_TELEMETRY_ENABLED: 'false',
      PHOENIX_ALLOW_EXTERNAL_RESOURCES: 'false',
      PHOENIX_DISABLE_AGENT_ASSISTANT: 'true',
      PHOENIX_ENABLE_MCP_SERVER: 'false',
      // Otherwise it downloads a sandbox when it starts.
      PHOENIX_ALLOWED_SANDBOX_PROVIDERS: 'NONE',
    }),
    ready: '/v1/projects',
  });
}
