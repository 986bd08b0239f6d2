// Package deploy has no code of its own. It holds the image's builder, the Helm chart, and their tests.
package deploy
