apiVersion: v2
name: slotwise
description: Makes Apache Flink put work where the free capacity is
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
