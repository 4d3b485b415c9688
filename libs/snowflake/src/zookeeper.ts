export { zookeeperStore, type ZookeeperStoreOptions } from './stores/zookeeper.js';
