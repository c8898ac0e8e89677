import './telemetry';
import { NestFactory } from '@nestjs/core';
import { configure } from 'spancast';
import { AppModule } from './app.module';
import { telemetry } from './telemetry';

async function main(): Promise<void> {
  // Prompts and replies reach the local store alone: the exporter is wrapped in withoutContent.
  configure({ content: true });
  const app = await NestFactory.create(AppModule);
  await app.listen(process.env.PORT ?? 3000, '127.0.0.1');
  console.log(`Listening on ${await app.getUrl()}`);
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => app.close().then(() => telemetry.shutdown()));
  }
}

main();
