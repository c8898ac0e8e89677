import { folderRecordings, memoryRecordings } from 'spancast';
import { recordingStoreContract } from '../support/recording-store-contract.js';
import { tempDir } from './support.js';

const dir = tempDir();
recordingStoreContract('memoryRecordings', memoryRecordings);
recordingStoreContract('folderRecordings', () => folderRecordings(dir));
